from pipelines.music_similarity import MusicSimilarity
from pipelines.workflow.command_line import run_as_module

run_as_module(MusicSimilarity)
