"""What runs are learning, worked out by DuckDB from their logs or from scored files.

    files ──> spool ──> database ──> run ──┬──> prompts, diagnosis ──> tables (JSON), page (HTML), export (--prompts)
              (lines)   (sql/)             └──> the viewer, which also queries the database itself

sql/tables.sql explains the tables. Python gets only sums from them, and the few records that are shown.
"""
