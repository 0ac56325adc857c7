"""Textbook examples, through a real server over stdio."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.clients import ask, stdio_client, warning
from tests.tables import CITIES, CITY_NAMES, SEASONS, SMITH, B, C, csv_text

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_cities(folder, mode):
    (folder / "cities.csv").write_text(csv_text(CITIES, SEASONS, CITY_NAMES))
    async with stdio_client(folder, mode=mode) as client:
        for ddof in 1, 0:
            reply = await client.call_tool("pca_fit", {"path": "cities.csv", "scale": "standard", "ddof": ddof})
            fit = reply.structured_content
            assert json.loads(reply.content[0].text) == fit
            assert_allclose(fit["explained_variance"], [3.272743, 0.714197, 0.010637, 0.002423], atol=1e-6)
            assert warning(fit, "spectral_gap") is None
        axes = [[0.436536, 0.541155, 0.468292, 0.545243], [0.725149, -0.222365, -0.626791, 0.178455]]
        assert_allclose(fit["components"][:2], axes, atol=1e-6)
        assert_allclose(fit["scores"][fit["row_names"].index("Brest")][:2], [-1.326575, 1.367434], atol=1e-5)
        rules = (await ask(client, "diagnose", model_id=fit["model_id"]))["retention"]["rules"]
        assert [rules[name] for name in ("kaiser", "elbow", "cumulative_80", "cumulative_90")] == [1, 2, 1, 2]


async def test_fractions_ranks_and_gaps(folder):
    async with stdio_client(folder) as client:
        marks = [[16, 14, 8, 10], [17, 15, 7, 9], [6, 8, 18, 16], [7, 9, 17, 15]]
        fit = await ask(client, "fit", data=marks, scale="standard")
        assert fit["explained_variance"][0] == pytest.approx(3.995714, abs=1e-6)
        assert_allclose(fit["components"][0], [0.5, 0.5, -0.5, -0.5])
        assert (await ask(client, "diagnose", model_id=fit["model_id"]))["numerics"]["rank"] == 2

        fit = await ask(client, "fit", data=SMITH.tolist(), n_components=1)
        assert_allclose([*fit["explained_variance_ratio"], *fit["explained_variance"]], [0.963181, 1.284028], atol=1e-6)
        spectrum = (await ask(client, "diagnose", model_id=fit["model_id"]))["spectrum"]
        assert spectrum["eigenvalues"][1] == pytest.approx(0.049083, abs=1e-6)

        for r in 1, 0.9, 0.99, 0.999:
            fit = await ask(client, "fit", data=[[1, 0], [-1, 0], [0, r], [0, -r]], n_components=1)
            assert fit["explained_variance_ratio"] == [pytest.approx(1 / (1 + r * r))]
            assert warning(fit, "spectral_gap")["components"] == [1, 2]
            assert r == 1 or np.allclose(fit["components"], [[1, 0]], atol=1e-12)

        for exponent in -400, 0, 400:
            fit = await ask(client, "fit", data=(B * 2.0**exponent).tolist(), n_components=1)
            numerics = (await ask(client, "diagnose", model_id=fit["model_id"]))["numerics"]
            assert (fit["explained_variance_ratio"], numerics["condition_number"]) == ([0.8], 2)
            assert numerics["reconstruction_error"] / 4.0**exponent == pytest.approx(2)
            assert numerics["orthogonality_error"] < 1e-14

        fit = await ask(client, "fit", data=[[t, -t] for t in range(5)])
        assert (fit["explained_variance_ratio"], fit["components"]) == ([1], [[0.707107, -0.707107]])


async def test_units_and_covariance_matrices(folder):
    people = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]] * 10) * [0.1, 10] + [1.7, 70]
    async with stdio_client(folder) as client:
        fit = await ask(client, "fit", data=people.tolist(), column_names=["height", "weight"])
        assert fit["explained_variance_ratio"][0] == pytest.approx(0.9999, abs=1e-6)
        assert warning(fit, "scale_dominance")["columns"] == ["weight"]
        assert fit["summary"].startswith("The units or sheer spread of 'weight'")
        assert "50.0%" in fit["summary"]
        fit = await ask(client, "fit", data=(people * [100, 1]).tolist())
        assert fit["explained_variance_ratio"][0] == pytest.approx(0.5)
        assert warning(fit, "spectral_gap")["severity"] == "warning"

        fit = await ask(client, "fit", data=[[2, 1], [1, 2]], input_kind="covariance")
        assert (fit["explained_variance"], fit["explained_variance_ratio"][0]) == ([3, 1], 0.75)
        assert fit["components"][0] == [0.707107, 0.707107]
        fits = {r: await ask(client, "fit", data=[[1, r], [r, 1]], input_kind="covariance") for r in (0.8, -0.6, -0.2)}
        assert [fits[r]["explained_variance"] for r in (0.8, -0.6)] == [[1.8, 0.2], [1.6, 0.4]]
        row = {"model_id": fits[-0.6]["model_id"], "data": [[1, -1]]}
        assert "centered=true" in (await client.call_tool("pca_transform", row)).content[0].text
        assert_allclose((await ask(client, "transform", **row, centered=True))["scores"], [[2**0.5, 0]], atol=1e-5)
        variables = (await ask(client, "describe", model_id=fits[-0.2]["model_id"]))["variables"]
        assert [variable["loading"][0] for variable in variables] == [0.774597, -0.774597]


async def test_a_model_outlives_its_server(folder):
    async with stdio_client(folder) as client:
        clamped = await ask(client, "fit", data=SMITH.tolist(), n_components=3)
        assert (clamped["n_components"], warning(clamped, "components_clamped")["severity"]) == (2, "warning")
        named = await ask(client, "fit", data=C.tolist(), column_names=["900", "902"])
    async with stdio_client(folder) as client:
        assert (await ask(client, "transform", model_id=clamped["model_id"], data=SMITH.tolist()))["scores"] == clamped[
            "scores"
        ]
        for table in {"data": [[1, 3]], "column_names": ["902", "900"]}, {"text": "902,900\n1,3\n"}:
            assert (await ask(client, "transform", model_id=named["model_id"], **table))["scores"] == [[3, 1]]
