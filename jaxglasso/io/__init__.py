"""Table input: file formats, header detection, and conversion to a DataFrame of samples."""
