"""The names in users' model files. A class or field that is renamed in Python keeps its stored name."""

from mlcore._storable import BY_NAME
from pipelines.workflow.registry import APPLICATIONS, find_application

STORED_NAMES = {
    "Angles": ["columns", "starts", "periods"],
    "Boundary": ["limit", "softness"],
    "BugMatcher": ["space", "gallery", "n_voters", "calibration", "gain", "typical_distance"],
    "CaseClassifier": ["space", "gallery", "width", "calibration", "probe"],
    "Centring": ["mean"],
    "ChanceCurve": ["scores", "chances"],
    "ClassCalibration": ["slope", "biases"],
    "Classifier": ["space", "gallery", "n_voters"],
    "Clusterer": ["space", "gallery", "centres"],
    "ColumnProbe": ["features", "columns", "stand_ins"],
    "Columns": ["names", "levels", "ranges", "units", "dates", "texts"],
    "Contents": ["predictor", "schema", "vocabulary", "chances", "seen", "others"],
    "DateParts": ["column", "span", "periods"],
    "DepthScaling": ["expected"],
    "DocumentSearcher": ["space", "gallery", "similarity", "lexical_weight", "corpus"],
    "DomainScaling": ["encoding", "roots", "mean", "weights"],
    "EncodedPart": ["width"],
    "EncodedSearcher": ["space", "gallery", "lexical_weight", "corpus"],
    "Encoding": ["sources", "levels", "fills"],
    "EventWeighting": ["idf", "common"],
    "Gallery": [
        "classes",
        "ids",
        "digests",
        "rows",
        "labels",
        "points",
        "counts",
        "errors",
        "paths",
        "extras",
        "columns",
    ],
    "GeneSelection": ["genes", "means", "spreads"],
    "LinearProbe": ["c", "codes", "weights", "biases"],
    "Names": ["vectors", "everyday", "weights", "gains", "floors", "trusts"],
    "Naming": ["weights", "unknown_rate"],
    "NamingTagger": ["space", "gallery", "reach", "ridge", "has_trend", "names", "spread", "is_offered"],
    "Normalisation": ["fills", "offset", "per_sample", "depth"],
    "PassageSearcher": ["space", "gallery", "lexical_weight", "corpus"],
    "ColumnRange": ["start", "stop"],
    "Projection": ["mean", "matrix"],
    "Recogniser": ["space", "gallery", "n_voters", "calibration", "wear"],
    "Recommender": ["space", "gallery", "n_voters"],
    "Regressor": ["space", "gallery", "bandwidth", "stretch", "angles"],
    "Scaling": ["weights"],
    "Schema": [
        "label_columns",
        "id_column",
        "text_column",
        "features",
        "judged",
        "label_pattern",
        "angles",
        "encoding",
        "label_kind",
    ],
    "Searcher": ["space", "gallery"],
    "Space": ["steps", "metric", "cosine"],
    "Tagger": ["space", "gallery", "reach", "ridge", "has_trend"],
    "TermScores": ["column", "start", "terms", "idf", "weights"],
    "TermWeighting": ["terms", "idf", "directions"],
    "TextClassifier": ["space", "gallery", "width", "calibration", "probe", "linear", "boundary"],
    "TopicFinder": ["space", "gallery", "centres", "topics"],
    "TwoDomainClassifier": ["space", "gallery", "source"],
    "UnitLength": [],
    "Verifier": ["space", "gallery", "trained", "threshold", "spread", "slope", "intercept", "naming"],
    "Wear": ["recipe", "means", "spreads", "movements"],
    "Widening": ["parts", "sources", "width"],
}


def test_stored_classes_and_fields_keep_their_names():
    for name in APPLICATIONS:
        find_application(name)  # importing it registers the classes that its models hold
    found = {
        name: list(stored.stored_fields.values())
        for name, stored in BY_NAME.items()
        if stored.cls.__module__.startswith("pipelines.")
    }
    assert found == STORED_NAMES
