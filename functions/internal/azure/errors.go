package azure

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/wire"
	"github.com/dibsq/dibsq/functions/internal/xmldoc"
)

// isoTime is the form of the times in ACLs and errors.
const isoTime = "2006-01-02T15:04:05.0000000Z"

// maxDetailLength bounds how much of a request an error echoes.
const maxDetailLength = 4 << 10

// fault is an error in Azure's form. Some SDK tests match its message exactly,
// so dibsq's own explanations go in the details.
type fault struct {
	status        int
	code, message string
	// details are pairs of an element's name and its text.
	details []string
	cause   error
}

func (f *fault) Error() string { return f.code }
func (f *fault) Unwrap() error { return f.cause }

func (f *fault) with(details ...string) *fault {
	detailed := *f
	detailed.details = slices.Concat(f.details, details)
	return &detailed
}

func newFault(status int, code, message string) *fault {
	return &fault{status: status, code: code, message: message}
}

var (
	errInvalidParameter  = newFault(400, "InvalidQueryParameterValue", "Value for one of the query parameters specified in the request URI is invalid.")
	errOutOfRange        = newFault(400, "OutOfRangeQueryParameterValue", "One of the query parameters specified in the request URI is outside the permissible range.")
	errMissingParameter  = newFault(400, "MissingRequiredQueryParameter", "A required query parameter was not specified for this request.")
	errInvalidHeader     = newFault(400, "InvalidHeaderValue", "The value for one of the HTTP headers is not in the correct format.")
	errMissingHeader     = newFault(400, "MissingRequiredHeader", "A required HTTP header was not specified.")
	errUnsupportedHeader = newFault(400, "UnsupportedHeader", "One of the HTTP headers specified in the request is not supported.")
	errInvalidXML        = newFault(400, "InvalidXmlDocument", "XML specified is not syntactically valid.")
	errInvalidInput      = newFault(400, "InvalidInput", "One of the request inputs is not valid.")
	errInvalidURI        = newFault(400, "InvalidUri", "The requested URI does not represent any resource on the server.")
	errInvalidMarker     = newFault(400, "InvalidMarker", "The specified marker is invalid.")
	errMD5Mismatch       = newFault(400, "Md5Mismatch", "The MD5 value specified in the request did not match with the MD5 value calculated by the server.")
	errNameLength        = newFault(400, "OutOfRangeInput", "One of the request inputs is out of range.").with("Reason", "a queue name has 3 to 63 characters")
	errNameForm          = newFault(400, "InvalidResourceName", "The specifed resource name contains invalid characters.").with("Reason", "a queue name has lower-case letters, digits and single hyphens between them") //nolint:misspell // Azure's spelling
	errInvalidMetadata   = newFault(400, "InvalidMetadata", "The metadata specified is invalid. It has characters that are not permitted.")
	errEmptyMetadataKey  = newFault(400, "EmptyMetadataKey", "The key for one of the metadata key-value pairs is empty.")
	errMetadataTooLarge  = newFault(400, "MetadataTooLarge", "The size of the specified metadata exceeds the maximum size permitted.")
	errAuthFormat        = newFault(400, "InvalidAuthenticationInfo", "Authentication information is not given in the correct format. Check the value of Authorization header.")

	errNoCredentials  = newFault(401, "NoAuthenticationInformation", "Server failed to authenticate the request. Please refer to the information in the www-authenticate header.")
	errAuthentication = newFault(403, "AuthenticationFailed", "Server failed to authenticate the request. Make sure the value of Authorization header is formed correctly including the signature.")
	errNoEntraID      = unauthenticated("dibsq has no Entra ID, and so no user delegation, and bearer tokens only for the development account. Use an account key, or a SAS signed with one.")
	errNeverBySAS     = newFault(403, "AuthorizationFailure", "This request is not authorized to perform this operation.")
	errPermission     = newFault(403, "AuthorizationPermissionMismatch", "This request is not authorized to perform this operation using this permission.")
	errResourceType   = newFault(403, "AuthorizationResourceTypeMismatch", "This request is not authorized to perform this operation using this resource type.")
	errService        = newFault(403, "AuthorizationServiceMismatch", "This request is not authorized to perform this operation using this service.")
	errProtocol       = newFault(403, "AuthorizationProtocolMismatch", "This request is not authorized to perform this operation using this protocol.")
	errSourceIP       = newFault(403, "AuthorizationSourceIPMismatch", "This request is not authorized to perform this operation using this source IP.")
	errSecondaryWrite = newFault(403, "InsufficientAccountPermissions", "Write operations are not allowed on the secondary endpoint.")
	errPreflight      = newFault(403, "CorsPreflightFailure", "CORS not enabled or no matching rule found for this request.")

	errQueueNotFound   = newFault(404, "QueueNotFound", "The specified queue does not exist.")
	errMessageNotFound = newFault(404, "MessageNotFound", "The specified message does not exist.")
	errUnsupportedVerb = newFault(405, "UnsupportedHttpVerb", "The resource doesn't support the specified HTTP verb.")
	errQueueExists     = newFault(409, "QueueAlreadyExists", "The specified queue already exists.")
	errTooLarge        = newFault(413, "RequestBodyTooLarge", "The request body is too large and exceeds the maximum permissible limit.")

	errInternal = newFault(500, "InternalError", "The server encountered an internal error. Please retry the request.")
	errTimedOut = newFault(500, "OperationTimedOut", "The operation could not be completed within the permitted time.")
	errBusy     = newFault(503, "ServerBusy", "The server is currently unable to receive requests. Please retry your request.")
)

func invalidParameter(name, value, reason string) *fault {
	return errInvalidParameter.with("QueryParameterName", name, "QueryParameterValue", value, "Reason", reason)
}

func outOfRange(name, value string, allowed queue.Range) *fault {
	return errOutOfRange.with("QueryParameterName", name, "QueryParameterValue", value,
		"MinimumAllowed", strconv.FormatInt(allowed.Min, 10), "MaximumAllowed", strconv.FormatInt(allowed.Max, 10))
}

func invalidHeader(name, value, reason string) *fault {
	return errInvalidHeader.with("HeaderName", name, "HeaderValue", value, "Reason", reason)
}

func unauthenticated(detail string) *fault {
	return errAuthentication.with("AuthenticationErrorDetail", detail)
}

// translate returns the error that Azure would reply with.
func translate(err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	if _, ok := errors.AsType[*queue.RefusedError](err); ok {
		return errMessageNotFound
	}
	if e, ok := errors.AsType[*queue.TooLargeError](err); ok {
		return errTooLarge.with("MaxLimit", strconv.FormatInt(e.Limit, 10))
	}
	if e, ok := errors.AsType[queue.InvalidError](err); ok {
		return errInvalidInput.with("Reason", e.Error())
	}
	if e, ok := errors.AsType[*xmldoc.SyntaxError](err); ok {
		return errInvalidXML.with("LineNumber", strconv.Itoa(e.Line), "LinePosition", strconv.Itoa(e.Column), "Reason", e.Reason)
	}
	if e, ok := errors.AsType[*xmldoc.ShapeError](err); ok {
		return errInvalidXML.with("Reason", e.Error())
	}
	if e, ok := errors.AsType[*wire.QueryError](err); ok {
		return errInvalidParameter.with("QueryParameterName", e.Name, "Reason", e.Error())
	}
	if errors.Is(err, queue.ErrNoQueue) {
		return errQueueNotFound
	}
	return translateFailure(wire.FailureOf(err))
}

func translateFailure(failure *wire.Failure) *fault {
	switch {
	case failure.Kind == wire.TooLarge:
		return errTooLarge.with("MaxLimit", strconv.Itoa(maxMessageBytes))
	case failure.Kind == wire.BadRequest:
		return errInvalidInput.with("Reason", failure.Message)
	case failure.Kind == wire.TimedOut:
		return errTimedOut
	case failure.Status == http.StatusServiceUnavailable:
		return errBusy.with("Reason", failure.Message)
	}
	return errInternal.with("Reason", failure.Message)
}

// Fail implements wire.Dialect.
func (*Dialect) Fail(call *wire.Call, err error) {
	if call.RequestID == "" {
		identify(call)
	}
	f := translate(err)
	call.Code = f.code
	call.SetHeader("x-ms-error-code", f.code)
	if f.status == http.StatusUnauthorized {
		call.SetHeader("WWW-Authenticate", "SharedKey")
	}
	_ = replyXML(call, f.status, "Error", func(w *xmldoc.Writer) {
		w.Text("Code", f.code)
		w.Text("Message", f.message+"\nRequestId:"+call.RequestID+"\nTime:"+call.Now.UTC().Format(isoTime))
		for detail := range slices.Chunk(f.details, 2) {
			w.Text(detail[0], fmt.Sprintf("%.*s", maxDetailLength, detail[1]))
		}
	})
}
