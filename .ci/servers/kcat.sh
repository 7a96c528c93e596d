# shellcheck shell=bash
# The kafka connector's tests run their own brokers, and read from them with kcat.

have kcat || apt_install kcat
