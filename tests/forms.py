def form(files):
    """The body and the content type of a multipart upload of these files, by name."""
    parts = (
        f'--cut-here\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n'.encode()
        + b"Content-Type: application/octet-stream\r\n\r\n"
        + content
        + b"\r\n"
        for name, content in files.items()
    )
    return b"".join(parts) + b"--cut-here--\r\n", "multipart/form-data; boundary=cut-here"
