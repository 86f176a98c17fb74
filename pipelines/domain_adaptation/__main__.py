from pipelines.domain_adaptation import DomainAdaptation
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(DomainAdaptation)
