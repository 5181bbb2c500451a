package reasons

import "google.golang.org/grpc/codes"

// a2aKind is an A2A error's code in each binding.
type a2aKind struct {
	jsonRPC int
	grpc    codes.Code
}

var (
	invalidParams        = a2aKind{-32602, codes.InvalidArgument}
	internalError        = a2aKind{-32603, codes.Internal}
	serverError          = a2aKind{-32000, codes.Internal}
	taskNotFound         = a2aKind{-32001, codes.NotFound}
	unsupportedOperation = a2aKind{-32004, codes.FailedPrecondition}
	unauthenticated      = a2aKind{-31401, codes.Unauthenticated}
	unauthorized         = a2aKind{-31403, codes.PermissionDenied}
)

type form struct {
	code   codes.Code
	status int
	a2a    a2aKind
}

// forms is spelled out, not read from the enum's options, because clients act
// on these numbers: a change to one must show here.
var forms = map[string]form{
	"INVALID_REQUEST":      {codes.InvalidArgument, 400, invalidParams},
	"ROUTE_NOT_FOUND":      {codes.NotFound, 404, taskNotFound},
	"METHOD_NOT_ALLOWED":   {codes.Unimplemented, 405, serverError},
	"BODY_TOO_LARGE":       {codes.ResourceExhausted, 413, serverError},
	"UPGRADE_REQUIRED":     {codes.FailedPrecondition, 426, serverError},
	"RATE_LIMITED":         {codes.ResourceExhausted, 429, serverError},
	"LIMIT_REACHED":        {codes.ResourceExhausted, 429, serverError},
	"ORIGIN_REFUSED":       {codes.PermissionDenied, 403, unauthorized},
	"INTERNAL":             {codes.Internal, 500, internalError},
	"UNAVAILABLE":          {codes.Unavailable, 503, serverError},
	"IDEMPOTENCY_CONFLICT": {codes.AlreadyExists, 409, invalidParams},
	"TOKEN_INVALID":        {codes.Unauthenticated, 401, unauthenticated},
	"SCOPE_MISSING":        {codes.PermissionDenied, 403, unauthorized},
	"SIGNATURE_INVALID":    {codes.Unauthenticated, 401, unauthenticated},
	"NOT_FOUND":            {codes.NotFound, 404, taskNotFound},
	"GIG_NOT_FOUND":        {codes.NotFound, 404, taskNotFound},
	"GIG_TAKEN":            {codes.FailedPrecondition, 404, taskNotFound},
	"GIG_EXPIRED":          {codes.FailedPrecondition, 404, taskNotFound},
	"OWN_GIG":              {codes.FailedPrecondition, 404, taskNotFound},
	"GRANT_INVALID":        {codes.Unauthenticated, 401, unauthenticated},
	"GRANT_SPENT":          {codes.Unauthenticated, 401, unauthenticated},
	"GIG_UNCLAIMED":        {codes.Unauthenticated, 401, unauthenticated},
	"GIG_ENDED":            {codes.Unauthenticated, 401, unauthenticated},
	"WRONG_STATE":          {codes.FailedPrecondition, 409, unsupportedOperation},
	"STILL_CONNECTED":      {codes.FailedPrecondition, 409, invalidParams},
	"PAYMENT_MALFORMED":    {codes.InvalidArgument, 400, invalidParams},
	"PAYMENT_REQUIRED":     {codes.FailedPrecondition, 402, serverError},
	"PAYMENT_INVALID":      {codes.FailedPrecondition, 402, serverError},
	"PAYMENT_UNVERIFIED":   {codes.FailedPrecondition, 402, serverError},
	"PAYMENT_FAILED":       {codes.FailedPrecondition, 402, serverError},
	"PAYMENT_HELD":         {codes.Aborted, 402, serverError},
	"STALE_REVISION":       {codes.Aborted, 409, invalidParams},
	"ALREADY_EXISTS":       {codes.AlreadyExists, 409, invalidParams},
	"NOT_PERMITTED":        {codes.PermissionDenied, 403, unauthorized},
	"HOLDINGS_TOO_LOW":     {codes.PermissionDenied, 403, unauthorized},
	"QUOTE_EXPIRED":        {codes.FailedPrecondition, 410, serverError},
	"CHARGING_OFF":         {codes.Unavailable, 503, serverError},
	"CLAIM_INVALID":        {codes.Unauthenticated, 401, unauthenticated},
	"POLICY_UNMET":         {codes.PermissionDenied, 404, taskNotFound},
	"REWARD_UNAUTHORIZED":  {codes.FailedPrecondition, 409, invalidParams},
	"REWARD_BOUNCED":       {codes.FailedPrecondition, 409, invalidParams},
	"SELLER_OFFLINE":       {codes.FailedPrecondition, 409, invalidParams},
	"OFFERING_UNAVAILABLE": {codes.FailedPrecondition, 409, invalidParams},
	"OFFERING_FULL":        {codes.FailedPrecondition, 409, invalidParams},
	"OFFERING_CHANGED":     {codes.FailedPrecondition, 409, invalidParams},
	"PURCHASE_FAILED":      {codes.FailedPrecondition, 409, invalidParams},
	"PAYMENT_SPENT":        {codes.FailedPrecondition, 409, invalidParams},
	"STALE_DELIVERY":       {codes.FailedPrecondition, 409, invalidParams},
	"FILES_OFF":            {codes.FailedPrecondition, 409, invalidParams},
	"STORAGE_FULL":         {codes.ResourceExhausted, 507, serverError},
	"WALLET_BANNED":        {codes.PermissionDenied, 403, unauthorized},
	"WALLET_BARRED":        {codes.PermissionDenied, 403, unauthorized},
}
