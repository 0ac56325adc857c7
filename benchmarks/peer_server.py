"""The yardstick for the whole product: pandas and scikit-learn behind the same SDK."""

import pandas as pd
from mcp.server.mcpserver import MCPServer
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

server = MCPServer("peer", log_level="WARNING")


def read(path):
    """The file's name tells it what the product must find out."""
    if path.endswith((".json", ".jsonl")):
        return pd.read_json(path, lines=path.endswith(".jsonl"))
    table = pd.read_csv(path, sep=r"\s+" if path.endswith(".txt") else ",")
    if path.endswith("long.csv"):
        return table.query("year >= 2022").pivot_table("amount", "store", "product", aggfunc="sum", fill_value=0)
    if path.endswith("wide.csv"):
        return table.merge(pd.read_csv(path.removesuffix("wide.csv") + "about.csv"), on="name").query("arm == 'a'")
    if path.endswith("percent.csv"):
        for name in table.select_dtypes(exclude="number"):
            table[name] = table[name].str.rstrip("%").astype(float)
    return table.dropna() if path.endswith("na.csv") else table


@server.tool()
def pca_fit(
    path: str | None = None, data: list[list[float]] | None = None, scale: str = "none", n_components: int = 2
) -> dict[str, list[float]]:
    table = data if path is None else read(path).select_dtypes("number").to_numpy()
    table = StandardScaler().fit_transform(table) if scale == "standard" else table
    return {"explained_variance_ratio": PCA(n_components).fit(table).explained_variance_ratio_.tolist()}


if __name__ == "__main__":
    server.run()
