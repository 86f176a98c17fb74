from pipelines.suite import Suite
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(Suite)
