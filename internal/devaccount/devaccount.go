// Package devaccount holds the development account, which Azure's emulators
// made well known. Its key is public, so it protects nothing.
package devaccount

// The account's name and key.
const (
	Name = "devstoreaccount1"
	Key  = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
)
