"""A Celery application whose broker is the endpoint in the environment."""

import os
from urllib.parse import quote, urlsplit

from celery import Celery

key_id, secret = os.environ["AWS_ACCESS_KEY_ID"], quote(os.environ["AWS_SECRET_ACCESS_KEY"], safe="")
app = Celery("tasks", broker=f"sqs://{key_id}:{secret}@{urlsplit(os.environ['AWS_ENDPOINT_URL']).netloc}")
app.conf.broker_transport_options = {"is_secure": False, "region": "us-east-1"}


@app.task
def square(number):
    return number * number


@app.task(bind=True)
def fails_once(task):
    if task.request.retries == 0:
        raise task.retry(countdown=1)
    return "retried"
