from pipelines.program_debugging import ProgramDebugging
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(ProgramDebugging)
