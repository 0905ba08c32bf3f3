// Package load checks that the local server's memory stays bounded when its
// clients send the costliest requests that they can, or never read the replies.
package load
