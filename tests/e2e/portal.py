"""A Flask application with a login form, tokens that run out, assets, and jobs that take three polls."""

import itertools
import secrets

from flask import Flask, abort, request, session

app = Flask(__name__)
app.secret_key = secrets.token_hex()
ASSETS = [f"/static/{number}.js" for number in range(9)]
visits_left, refresh_tokens, polls_left = {}, set(), {}
job_numbers = itertools.count(1)


def new_tokens():
    access, refresh = secrets.token_hex(), secrets.token_hex()
    visits_left[access] = 2
    refresh_tokens.add(refresh)
    return {"access": access, "refresh": refresh}


def bearer():
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    return token if token in visits_left else abort(403)


@app.get("/login")
def login_form():
    session["csrf"] = secrets.token_hex()
    return f'<form method="post"><input type="hidden" name="csrf" value="{session["csrf"]}"></form>'


@app.post("/login")
def login():
    return new_tokens() if request.form["csrf"] == session["csrf"] else abort(403)


@app.post("/refresh")
def refresh():
    refresh_tokens.remove(request.form["token"])
    return new_tokens()


@app.get("/home")
def home():
    visits_left[bearer()] -= 1
    return {"assets": ASSETS} if visits_left[bearer()] >= 0 else abort(401)


@app.get("/static/<int:number>.js")
def asset(number):
    return bearer() * (number + 1)


@app.post("/jobs")
def upload():
    assert bearer() and request.files["sheet"].read().startswith(b"month,sum")
    number = next(job_numbers)
    polls_left[number] = 3
    return {"id": number, "state": "running"}, 202


@app.get("/jobs/<int:number>")
def progress(number):
    polls_left[number] -= 1
    return {"state": "running" if polls_left[number] else "done"}
