"""What the tasks that use a saved model share."""

from pipelines.io.sources import Sources
from pipelines.model.model import Model
from pipelines.options import parsers
from pipelines.workflow.base import TextParameter
from pipelines.workflow.receipts import ReceiptTask
from pipelines.workflow.registry import load_model, watch_model


class ModelTask(ReceiptTask):
    model = TextParameter("The model folder of a run.")
    embeddings = TextParameter("The new items' vectors, for a model that was built on your own.")
    encoding = TextParameter("The encoding of your text files, such as cp1251. Default: Unicode, or else Windows-1252.")
    backbone = TextParameter("Where the model's backbone is now, if it has moved.")
    cache_dir = TextParameter("Where extracted features are kept. Default: the user's cache folder.")

    def open_model(self, folder: str, sources: Sources) -> Model:
        watch_model(parsers.absolute(folder), sources)
        return load_model(parsers.absolute(folder), self.cache_dir, self.backbone, self.track)
