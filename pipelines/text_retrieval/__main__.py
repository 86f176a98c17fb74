from pipelines.text_retrieval import TextRetrieval
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(TextRetrieval)
