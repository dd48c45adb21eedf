"""What each node publishes of the records. A bag takes a node's place here, and so holds the same topics."""
