"""Start the server over stdio, and analyse the seasonal temperatures of six French cities."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters

HERE = Path(__file__).resolve().parent


async def call(client: Client, tool: str, **arguments: Any) -> Any:
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        raise SystemExit(result.content[0].text)
    return result.structured_content


async def main(store: str) -> None:
    arguments = ["-m", "pca_server", "--allow", str(HERE), "--store", store]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
        fit = await call(client, "pca_fit", path="cities.csv", scale="standard", n_components=2)
        meaning = await call(client, "pca_describe", model_id=fit["model_id"])

    print(f"{fit['n_rows']} cities, {fit['n_columns']} standardised columns\n")
    for axis in meaning["axes"]:
        print(axis["sentence"])
    print(f"\n{'':12}{'PC1':>7}{'PC2':>7}")
    for name, (first, second) in zip(fit["row_names"], fit["scores"], strict=True):
        print(f"{name:12}{first:7.2f}{second:7.2f}")
    for warning in fit["warnings"]:
        print(f"\n{warning['code']}: {warning['message']}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        anyio.run(main, folder)
