"""The yardstick for the whole product: pandas and scikit-learn behind the same SDK."""

import pandas as pd
from mcp.server.mcpserver import MCPServer
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

server = MCPServer("peer", log_level="WARNING")


@server.tool()
def pca_fit(
    path: str | None = None, data: list[list[float]] | None = None, scale: str = "none", n_components: int = 2
) -> dict[str, list[float]]:
    table = data if path is None else pd.read_csv(path).select_dtypes("number").to_numpy()
    table = StandardScaler().fit_transform(table) if scale == "standard" else table
    return {"explained_variance_ratio": PCA(n_components).fit(table).explained_variance_ratio_.tolist()}


if __name__ == "__main__":
    server.run()
