"""What is handed to people: outlooks, normals and export formats."""
