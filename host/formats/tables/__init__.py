"""Tables: CSV and its dialects, xlsx, Parquet and data frames."""
