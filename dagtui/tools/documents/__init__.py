"""The text of PDF files, Word files, spreadsheets and slides. `reader.py` is the way in."""
