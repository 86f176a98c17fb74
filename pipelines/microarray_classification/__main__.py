from pipelines.microarray_classification import MicroarrayClassification
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(MicroarrayClassification)
