"""The hybridisation model: how strongly a probe binds a site."""
