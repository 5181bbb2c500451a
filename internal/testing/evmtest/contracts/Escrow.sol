pragma solidity 0.8.39;

struct PaymentInfo {
    address operator;
    address payer;
    address receiver;
    address token;
    uint120 maxAmount;
    uint48 preApprovalExpiry;
    uint48 authorizationExpiry;
    uint48 refundExpiry;
    uint16 minFeeBps;
    uint16 maxFeeBps;
    address feeReceiver;
    uint256 salt;
}

/// A stand-in for AuthCaptureEscrow v1.1 of base/commerce-payments, for tests only. Its functions,
/// events and errors have the real ones' signatures. It holds the tokens itself, where the real one
/// has a store for each operator, and it leaves out charges and refunds, which a board never asks for.
contract Escrow {
    struct State {
        bool collected;
        uint120 capturable;
        uint120 refundable;
    }

    bytes32 private constant INFO = keccak256(
        "PaymentInfo(address operator,address payer,address receiver,address token,uint120 maxAmount,"
        "uint48 preApprovalExpiry,uint48 authorizationExpiry,uint48 refundExpiry,uint16 minFeeBps,uint16 maxFeeBps,"
        "address feeReceiver,uint256 salt)"
    );
    uint16 private constant WHOLE_BPS = 10_000;

    mapping(bytes32 => State) public paymentState;

    event PaymentAuthorized(bytes32 indexed paymentInfoHash, PaymentInfo paymentInfo, uint256 amount, address tokenCollector);
    event PaymentCaptured(bytes32 indexed paymentInfoHash, uint256 amount, uint256 feeAmount, address feeReceiver);
    event PaymentVoided(bytes32 indexed paymentInfoHash, uint256 amount);
    event PaymentReclaimed(bytes32 indexed paymentInfoHash, uint256 amount);

    error InvalidSender(address, address);
    error ZeroAmount();
    error ExceedsMaxAmount(uint256, uint256);
    error AfterPreApprovalExpiry(uint48, uint48);
    error InvalidExpiries(uint48, uint48, uint48);
    error FeeBpsOverflow(uint16);
    error InvalidFeeBpsRange(uint16, uint16);
    error FeeAmountOutOfRange(uint256, uint256, uint256);
    error ZeroFeeReceiver();
    error InvalidFeeReceiver(address, address);
    error TokenCollectionFailed();
    error PaymentAlreadyCollected(bytes32);
    error AfterAuthorizationExpiry(uint48, uint48);
    error BeforeAuthorizationExpiry(uint48, uint48);
    error InsufficientAuthorization(bytes32, uint256, uint256);
    error ZeroAuthorization(bytes32);

    function authorize(PaymentInfo calldata p, uint256 amount, address collector, bytes calldata signature) external {
        bytes32 hash = getHash(p);
        require(msg.sender == p.operator, InvalidSender(msg.sender, p.operator));
        require(amount > 0, ZeroAmount());
        require(amount <= p.maxAmount, ExceedsMaxAmount(amount, p.maxAmount));
        require(time() < p.preApprovalExpiry, AfterPreApprovalExpiry(time(), p.preApprovalExpiry));
        require(
            p.preApprovalExpiry <= p.authorizationExpiry && p.authorizationExpiry <= p.refundExpiry,
            InvalidExpiries(p.preApprovalExpiry, p.authorizationExpiry, p.refundExpiry)
        );
        require(p.maxFeeBps <= WHOLE_BPS, FeeBpsOverflow(p.maxFeeBps));
        require(p.minFeeBps <= p.maxFeeBps, InvalidFeeBpsRange(p.minFeeBps, p.maxFeeBps));
        require(!paymentState[hash].collected, PaymentAlreadyCollected(hash));

        paymentState[hash] = State(true, uint120(amount), 0);
        emit PaymentAuthorized(hash, p, amount, collector);
        uint256 due = IToken(p.token).balanceOf(address(this)) + amount;
        ICollector(collector).collectTokens(p, address(this), amount, signature);
        require(IToken(p.token).balanceOf(address(this)) == due, TokenCollectionFailed());
    }

    function capture(PaymentInfo calldata p, uint256 amount, uint256 fee, address feeTo) external {
        bytes32 hash = getHash(p);
        State storage state = paymentState[hash];
        (uint256 least, uint256 most) = (amount * p.minFeeBps / WHOLE_BPS, amount * p.maxFeeBps / WHOLE_BPS);
        require(msg.sender == p.operator, InvalidSender(msg.sender, p.operator));
        require(amount > 0, ZeroAmount());
        require(least <= fee && fee <= most, FeeAmountOutOfRange(fee, least, most));
        require(fee == 0 || feeTo != address(0), ZeroFeeReceiver());
        require(p.feeReceiver == address(0) || feeTo == p.feeReceiver, InvalidFeeReceiver(feeTo, p.feeReceiver));
        require(time() < p.authorizationExpiry, AfterAuthorizationExpiry(time(), p.authorizationExpiry));
        require(amount <= state.capturable, InsufficientAuthorization(hash, state.capturable, amount));

        state.capturable -= uint120(amount);
        state.refundable += uint120(amount);
        emit PaymentCaptured(hash, amount, fee, feeTo);
        pay(p, feeTo, fee);
        pay(p, p.receiver, amount - fee);
    }

    function void(PaymentInfo calldata p) external {
        require(msg.sender == p.operator, InvalidSender(msg.sender, p.operator));
        emit PaymentVoided(getHash(p), giveBack(p));
    }

    function reclaim(PaymentInfo calldata p) external {
        require(msg.sender == p.payer, InvalidSender(msg.sender, p.payer));
        require(time() >= p.authorizationExpiry, BeforeAuthorizationExpiry(time(), p.authorizationExpiry));
        emit PaymentReclaimed(getHash(p), giveBack(p));
    }

    function getHash(PaymentInfo calldata p) public view returns (bytes32) {
        return keccak256(abi.encode(block.chainid, this, keccak256(abi.encode(INFO, p))));
    }

    function giveBack(PaymentInfo calldata p) private returns (uint256 amount) {
        bytes32 hash = getHash(p);
        amount = paymentState[hash].capturable;
        require(amount > 0, ZeroAuthorization(hash));
        delete paymentState[hash].capturable;
        pay(p, p.payer, amount);
    }

    function pay(PaymentInfo calldata p, address to, uint256 amount) private {
        if (amount > 0) require(IToken(p.token).transfer(to, amount));
    }

    function time() private view returns (uint48) {
        return uint48(block.timestamp);
    }
}

interface ICollector {
    function collectTokens(PaymentInfo calldata p, address store, uint256 amount, bytes calldata signature) external;
}

interface IToken {
    function balanceOf(address owner) external view returns (uint256);
    function transfer(address to, uint256 value) external returns (bool);
    function receiveWithAuthorization(
        address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce,
        bytes calldata signature
    ) external;
}
