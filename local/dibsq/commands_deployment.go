package main

// deploymentCommands act on a whole deployment, through its API.
type deploymentCommands struct{}
