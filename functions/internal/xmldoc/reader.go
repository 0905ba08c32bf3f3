package xmldoc

import (
	"slices"
	"strconv"
	"strings"
)

// Reader takes values out of elements. It keeps the first error in Err, so a
// caller can read a whole document and check once. A nil element has no children.
type Reader struct {
	Err error
}

// Reject records an error, unless there is one already.
func (r *Reader) Reject(element, problem string) {
	if r.Err == nil {
		r.Err = &ShapeError{element, problem}
	}
}

// Child returns the child of that name, or nil. It must not be repeated, and a
// name that differs only in letter case is an error rather than an unknown element.
func (r *Reader) Child(parent *Element, name string) *Element {
	if parent == nil {
		return nil
	}
	var found *Element
	for _, child := range parent.Children {
		switch {
		case !strings.EqualFold(child.Name, name):
		case child.Name != name:
			r.Reject(child.Name, "must be spelt "+name)
		case found != nil:
			r.Reject(name, "is repeated")
		default:
			found = child
		}
	}
	return found
}

// List returns the children of an element that may hold only those of that name.
func (r *Reader) List(parent *Element, name string) []*Element {
	if parent == nil {
		return nil
	}
	if slices.ContainsFunc(parent.Children, func(child *Element) bool { return child.Name != name }) {
		r.Reject(parent.Name, "may hold only "+name+" elements")
	}
	return parent.Children
}

// Only records an error if an element has a child with none of the given names.
func (r *Reader) Only(parent *Element, names ...string) {
	if parent == nil {
		return
	}
	for _, child := range parent.Children {
		if !slices.Contains(names, child.Name) {
			r.Reject(parent.Name, "may hold only "+strings.Join(names, ", "))
		}
	}
}

// Require records an error for each of the named children that is absent.
func (r *Reader) Require(parent *Element, names ...string) {
	for _, name := range names {
		if r.Child(parent, name) == nil {
			r.Reject(name, "is required")
		}
	}
}

// Text returns a child's text exactly, or "" if it is absent. Markup inside is a
// fault, since dropping it would silently change a message.
func (r *Reader) Text(parent *Element, name string) string {
	child := r.Child(parent, name)
	if child == nil {
		return ""
	}
	if len(child.Children) > 0 {
		r.Reject(name, "holds markup; write < as &lt;")
	}
	return child.Text
}

// Word is Text without the white space around it.
func (r *Reader) Word(parent *Element, name string) string {
	return strings.TrimSpace(r.Text(parent, name))
}

// Int returns a child's whole number, or nil if it is absent or empty.
func (r *Reader) Int(parent *Element, name string) *int64 {
	word := r.Word(parent, name)
	if word == "" {
		return nil
	}
	number, err := strconv.ParseInt(word, 10, 64)
	if err != nil {
		r.Reject(name, "must be a whole number")
	}
	return &number
}

// Bool returns a child's true or false in any letter case, or nil if it is absent or empty.
func (r *Reader) Bool(parent *Element, name string) *bool {
	word := r.Word(parent, name)
	if word == "" {
		return nil
	}
	value, err := strconv.ParseBool(strings.ToLower(word))
	if err != nil {
		r.Reject(name, "must be true or false")
	}
	return &value
}
