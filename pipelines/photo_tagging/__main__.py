from pipelines.photo_tagging import PhotoTagging
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(PhotoTagging)
