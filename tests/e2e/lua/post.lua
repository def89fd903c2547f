wrk.method = "POST"
wrk.body = "colour=green&size=9"
wrk.headers["Content-Type"] = "application/x-www-form-urlencoded"
