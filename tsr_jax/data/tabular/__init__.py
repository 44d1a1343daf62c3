"""Tables, workbooks and YAML, as people save them."""
