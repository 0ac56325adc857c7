"""A fault of the interpreter, which threads can provoke, is not taken for a fault of the file."""

import ast
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pca_server.store.model_file import read_record
from tests.tables import D


@pytest.fixture
def model_path(tools):
    return tools.store / f"{tools.fit(data=D.tolist())['model_id']}.pca"


def test_no_two_threads_parse_an_array_header_at_once(tools, model_path, folder, monkeypatch):
    np.save(folder / "table.npy", D)
    parse, parsing, crowds = ast.literal_eval, [], []

    def slow_parse(text):
        parsing.append(text)
        time.sleep(0.003)
        crowds.append(len(parsing))
        parsing.pop()
        return parse(text)

    monkeypatch.setattr(ast, "literal_eval", slow_parse)
    with ThreadPoolExecutor(1) as pool:
        fit = pool.submit(tools.fit, path="table.npy")
        while not fit.done():
            read_record(model_path)
        fit.result()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read_record, 4 * [model_path]))
    assert set(crowds) == {1}


def test_a_system_error_does_not_tell_the_user_to_delete_a_sound_model(model_path, monkeypatch):
    def fail(text):
        raise SystemError

    monkeypatch.setattr(ast, "literal_eval", fail)
    with pytest.raises(SystemError):
        read_record(model_path)
