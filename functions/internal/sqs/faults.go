package sqs

import (
	"fmt"
	"net/http"
)

// fault is an error in SQS's form. Clients branch on the code and the shape.
type fault struct {
	status               int
	code, shape, message string
}

// Error leaves out the message, which may quote a receipt handle.
func (f fault) Error() string { return f.code }

func (f fault) blame() string {
	if f.status >= http.StatusInternalServerError {
		return "Receiver"
	}
	return "Sender"
}

// The namespaces of shapes: SQS's own, and that of the errors common to AWS services.
const (
	sqsShape    = "com.amazonaws.sqs#"
	commonShape = "com.amazon.coral.service#"

	legacyCode = "AWS.SimpleQueueService."
)

// kind returns a constructor for the errors of one code.
func kind(status int, code, shape string) func(format string, args ...any) fault {
	return func(format string, args ...any) fault {
		return fault{status, code, shape, fmt.Sprintf(format, args...)}
	}
}

func sqsKind(status int, code string) func(string, ...any) fault {
	return kind(status, code, sqsShape+code)
}

func legacyKind(shape string) func(string, ...any) fault {
	return kind(http.StatusBadRequest, legacyCode+shape, sqsShape+shape)
}

var (
	incompleteSignature = kind(400, "IncompleteSignature", commonShape+"IncompleteSignatureException")
	wrongSignature      = kind(403, "SignatureDoesNotMatch", commonShape+"InvalidSignatureException")
	accessDenied        = kind(403, "AccessDenied", commonShape+"AccessDeniedException")
	malformed           = kind(400, "MalformedInput", commonShape+"SerializationException")
	malformedQuery      = kind(400, "MalformedQueryString", commonShape+"MalformedQueryString")
	invalidParameter    = kind(400, "InvalidParameterValue", commonShape+"InvalidParameterValueException")
	unavailable         = kind(503, "ServiceUnavailable", commonShape+"ServiceUnavailableException")
	internalFailure     = kind(500, "InternalFailure", commonShape+"InternalFailure")

	queueExists           = kind(400, "QueueAlreadyExists", sqsShape+"QueueNameExists")
	invalidAttributeName  = sqsKind(400, "InvalidAttributeName")
	invalidAttributeValue = sqsKind(400, "InvalidAttributeValue")
	invalidContents       = sqsKind(400, "InvalidMessageContents")
	invalidHandle         = sqsKind(404, "ReceiptHandleIsInvalid")
	notFound              = sqsKind(404, "ResourceNotFoundException")
	overLimit             = sqsKind(403, "OverLimit")

	emptyBatch      = legacyKind("EmptyBatchRequest")
	tooManyEntries  = legacyKind("TooManyEntriesInBatchRequest")
	repeatedEntryID = legacyKind("BatchEntryIdsNotDistinct")
	invalidEntryID  = legacyKind("InvalidBatchEntryId")
	batchTooLong    = legacyKind("BatchRequestTooLong")
	unsupported     = legacyKind("UnsupportedOperation")
)

var (
	errNoSignature = fault{403, "MissingAuthenticationToken", commonShape + "MissingAuthenticationTokenException", "Request is missing Authentication Token"}
	errUnknownKey  = fault{403, "InvalidClientTokenId", commonShape + "UnrecognizedClientException", "The security token included in the request is invalid."}
	errNoAction    = fault{404, "UnknownOperationException", commonShape + "UnknownOperationException", ""}
	errNoQueue     = fault{400, legacyCode + "NonExistentQueue", sqsShape + "QueueDoesNotExist", "The specified queue does not exist."}

	errAlgorithm = incompleteSignature("The only supported signing algorithm is %s.", algorithm)
	errSignature = wrongSignature("The request signature we calculated does not match the signature you provided. " +
		"Check your AWS Secret Access Key and signing method.")
	errTooManyValues = invalidParameter("The request has more than %d parameters.", maxValues)
)

func invalidAction(name string) fault {
	return fault{400, "InvalidAction", commonShape + "UnknownOperationException", fmt.Sprintf("The action %.100s is not valid for this endpoint.", name)}
}

func missingParameter(name string) fault {
	return fault{400, "MissingParameter", commonShape + "MissingRequiredParameterException", "The request must contain the parameter " + name + "."}
}

// invalidValue quotes at most the start of a long value.
func invalidValue(value any, parameter, reason string) fault {
	return invalidParameter("Value %.200s for parameter %s is invalid. Reason: %s", fmt.Sprint(value), parameter, reason)
}

func wrongQueueKind(value any, parameter string) fault {
	return invalidValue(value, parameter, "The request include parameter that is not valid for this queue type.")
}
