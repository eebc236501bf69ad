"""Tables, SQL, the web and figures in prose. Nothing here knows of a company."""
