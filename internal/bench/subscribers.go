package main

func loadUnderSubscribers(*rig) error { return nil }
