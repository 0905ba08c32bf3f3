package queue

import (
	"cmp"
	"fmt"

	"github.com/dibsq/dibsq/functions/internal/ascii"
)

// MaxMetadataBytes bounds the names and values of a queue's metadata together.
const MaxMetadataBytes = 8 << 10

var metadataCharacters = ascii.SetOf(ascii.Lower, ascii.Digits, "_")

// IsMetadataName reports whether name is a C# identifier in lower case, and so safe as a header and as an XML element.
func IsMetadataName(name string) bool {
	return name != "" && metadataCharacters.Spans(name) && (name[0] < '0' || name[0] > '9')
}

// maxLabelBytes bounds a queue's tags, and its attributes, because every read of the queue loads them.
const maxLabelBytes = 32 << 10

// CheckLabels tells whether every dialect can show a queue's tags or attributes. what names them in the error.
func CheckLabels(what string, labels map[string]string) error {
	size := 0
	for name, value := range labels {
		if err := cmp.Or(checkText("a name in the "+what, name), checkText("a value in the "+what, value)); err != nil {
			return err
		}
		if size += len(name) + len(value); size > maxLabelBytes {
			return InvalidError(fmt.Sprintf("the %s add up to more than %d bytes", what, maxLabelBytes))
		}
	}
	return nil
}
