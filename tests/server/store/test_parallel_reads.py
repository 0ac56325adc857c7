"""A fault of the interpreter, which threads can provoke, is not taken for a fault of the file."""

import ast
import errno
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from pca_server.store.model_file import read_record
from tests.tables import D


@pytest.fixture
def model_path(tools):
    return tools.store / f"{tools.fit(data=D.tolist())['model_id']}.pca"


SAVERS = {
    "plain.npy": lambda path: np.save(path, D),
    "records.npy": lambda path: np.save(path, np.rec.fromarrays(D.T)),
    "dense.npz": lambda path: np.savez(path, table=D),
    "sparse.npz": lambda path: sparse.save_npz(path, sparse.csr_array(D)),
}


@pytest.mark.parametrize("name", SAVERS)
def test_no_two_threads_parse_an_array_header_at_once(tools, model_path, folder, monkeypatch, name):
    SAVERS[name](folder / name)
    parse, parsing, crowds = ast.literal_eval, [], []

    def slow_parse(text):
        parsing.append(text)
        time.sleep(0.003)
        crowds.append(len(parsing))
        parsing.pop()
        return parse(text)

    monkeypatch.setattr(ast, "literal_eval", slow_parse)
    with ThreadPoolExecutor(1) as pool:
        fit = pool.submit(tools.fit, path=name)
        while not fit.done():
            read_record(model_path)
        fit.result()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read_record, 4 * [model_path]))
    assert set(crowds) == {1}


@pytest.mark.parametrize("error", [SystemError(), OSError(errno.EMFILE, "Too many open files")])
def test_a_system_error_does_not_tell_the_user_to_delete_a_sound_model(model_path, monkeypatch, error):
    def fail(text):
        raise error

    monkeypatch.setattr(ast, "literal_eval", fail)
    with pytest.raises(type(error)):
        read_record(model_path)
