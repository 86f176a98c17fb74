"""The must-link and cannot-link pairs that lie beside a table."""

import numpy as np
import pandas as pd
import pytest

import pipelines
from pipelines import InputError
from tests.datasets import classified, write
from tests.examples import links_among
from tests.pipelines.problems.evaluating import read

TABLE = classified(120, 4)
LINKS = links_among(TABLE, 250)


def test_pairs_are_read_however_they_were_saved(tmp_path):
    write(TABLE, tmp_path / "table.csv")
    must, expected = LINKS["link"] == "must", sorted(map(tuple, LINKS.assign(link=LINKS["link"] == "must").to_numpy()))
    forms = [
        {"pairs.csv": LINKS.to_csv(index=False, sep=";").encode("utf-16")},
        {
            "constraints.tsv": LINKS.assign(link=np.where(must, 1, -1))
            .to_csv(index=False, header=False, sep="\t")
            .encode()
        },
        {
            "links.csv": LINKS.assign(link=np.where(must, "Must-Link", "cannot link"))
            .set_axis(["A", "B", "Same"], axis=1)
            .to_csv(index=False)
            .encode()
        },
        {"pairs.csv": LINKS.to_csv().encode()},
        {"pairs.csv": LINKS.assign(link=LINKS["link"] + "-link").to_csv(index=False, header=False).encode()},
        {
            f"{kind}_link.csv": own[["left", "right"]].to_csv(index=False).encode()
            for kind, own in LINKS.groupby("link")
        },
    ]
    for files in forms:
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        dataset = read("clustering", data=tmp_path)
        assert (sorted(link[:3] for link in dataset.links), dataset.skipped) == (expected, []), list(files)
        for name in files:
            (tmp_path / name).unlink()


@pytest.mark.parametrize(
    ("links", "message"),
    [
        (None, "no file of pairs"),
        (LINKS.assign(link="perhaps"), r"pairs.csv, row 2: .*'perhaps'"),
        (LINKS.assign(left="nobody"), r"row 2: no row has the id 'nobody'"),
        (pd.concat([LINKS[:1].assign(link=kind) for kind in ("must", "cannot")]), "row 3: it contradicts"),
        (LINKS.assign(link="must"), "of both kinds"),
    ],
)
def test_faults_in_the_pairs_are_named(links, message, tmp_path):
    write(TABLE.drop(columns="label"), tmp_path / "data/table.csv")
    if links is not None:
        write(links, tmp_path / "data/pairs.csv")
    with pytest.raises(InputError, match=message):
        pipelines.run("clustering", data=tmp_path / "data", out=tmp_path / "out")
