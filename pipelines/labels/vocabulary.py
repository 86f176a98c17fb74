"""A user's own list of the tags that they want suggested."""

from pathlib import Path

from pipelines._errors import InputError
from pipelines.io.sources import Sources
from pipelines.labels.tag_names import clean_tags, distinct, path_of

MOST_WORDS = 5000  # a network reads about ten a second
_LONGEST_WORD = 200  # characters
_LARGEST_FILE = 4 * MOST_WORDS * _LONGEST_WORD  # bytes


def read_vocabulary(path: Path, sources: Sources) -> list[str]:
    """Return the file's lines as tags, each once. A line may be a path, such as Places|Coast."""
    if path.is_file() and path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"--vocabulary {path} is too large for a list of at most {MOST_WORDS:,} tags.")
    lines = clean_tags(sources.read_text(sources.use(path)).splitlines())
    words = distinct(path_of([line]) for line in lines)
    if not words:
        raise InputError(f"--vocabulary {path} is empty. Write one tag on each line.")
    if len(words) > MOST_WORDS:
        raise InputError(f"--vocabulary {path} has {len(words):,} tags, and at most {MOST_WORDS:,} are allowed.")
    for word in words:
        if len(word) > _LONGEST_WORD or (len(words) == 1 and set(word) & set(",;")):
            raise InputError(f"--vocabulary {path} must have one tag on each line; got {word!r:.80}.")
    return words
