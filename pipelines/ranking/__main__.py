from pipelines.ranking import Ranking
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(Ranking)
