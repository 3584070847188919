"""A node whose service /hung never answers."""

import time

from anyros import Node

if __name__ == "__main__":
    Node("hung").service("/hung", "std_srvs/Trigger", lambda request: {}, delay_sec=3600)
    time.sleep(3600)
