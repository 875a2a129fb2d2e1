"""What TFLM would add to a firmware: tables of a library's sizes, how to make them and how to use them."""
