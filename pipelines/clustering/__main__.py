from pipelines.clustering import Clustering
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(Clustering)
