def pytest_collection_modifyitems(items):
    """Order the contract tests by method. Workers take runs of tests, and those of one method share a fit."""
    indices = [
        index
        for index, item in enumerate(items)
        if item.path.name == "test_contract.py" and "method" in item.fixturenames
    ]
    by_method = sorted((items[index] for index in indices), key=lambda item: item.callspec.params["method"].__name__)
    for index, item in zip(indices, by_method, strict=True):
        items[index] = item
