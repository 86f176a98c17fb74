from pipelines.music_similarity import MusicSimilarity
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(MusicSimilarity)
