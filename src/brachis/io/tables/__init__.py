"""CSV and TSV, as people and exporters write them."""
