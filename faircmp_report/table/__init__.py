"""Reading tables: from a file as people save it to typed rows with one role for each column."""
