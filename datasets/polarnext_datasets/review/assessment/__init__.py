"""What follows a sync: evaluation, likely mistakes, similarity and saved views."""
