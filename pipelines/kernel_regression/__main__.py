from pipelines.kernel_regression import KernelRegression
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(KernelRegression)
