from pipelines.image_retrieval import ImageRetrieval
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(ImageRetrieval)
