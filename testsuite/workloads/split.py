"""usage: split.py SECONDS [fork]

Spends that much CPU time, split 6:3:1 between a method, a callback from C and a generator on a
thread. Tests find the hot lines by their comments.
"""
import os
import sys
import threading
import time


class Cart:
    def total(self, seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            for i in range(20000): i * i  # in method


def by_key(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for i in range(20000): i * i  # in callback


def produce(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for i in range(20000): i * i  # in generator
        yield


def consume(seconds):
    for _ in produce(seconds):
        pass


def main(seconds):
    Cart().total(0.6 * seconds)  # calls method
    sorted([0.3 * seconds], key=by_key)
    thread = threading.Thread(target=consume, args=(0.1 * seconds,))
    thread.start()
    thread.join()


time.sleep(0.1)
if "fork" in sys.argv and os.fork():
    os.wait()
else:
    main(float(sys.argv[1]))
