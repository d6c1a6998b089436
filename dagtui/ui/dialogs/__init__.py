"""The dialogs that open over a screen and give back what the user chose."""
