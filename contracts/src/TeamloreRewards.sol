// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Ownable2StepUpgradeable} from "@openzeppelin/contracts-upgradeable/access/Ownable2StepUpgradeable.sol";
import {PausableUpgradeable} from "@openzeppelin/contracts-upgradeable/utils/PausableUpgradeable.sol";
import {UUPSUpgradeable} from "@openzeppelin/contracts/proxy/utils/UUPSUpgradeable.sol";
import {IERC20, SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {MerkleProof} from "@openzeppelin/contracts/utils/cryptography/MerkleProof.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {ReentrancyGuardTransient} from "@openzeppelin/contracts/utils/ReentrancyGuardTransient.sol";

// Findings of slither that do not apply. A block's time is seconds out at most, against waits of hours. The
// zero address is how a role is left empty. Only the owner runs the one loop, and can do so in several steps.
// slither-disable-start timestamp,missing-zero-check,costly-loop

/// @title Pays an ERC-20 against Merkle roots of cumulative totals
/// @notice Unaudited, and not trustless: the owner can upgrade it, and can take every token while it is paused.
/// It cannot see leaves. A false root that nobody vetoes can pay anyone all that is unclaimed, and what the
/// emission limit allows on top. Tokens that charge a fee on transfer or rebase are not supported.
/// @dev Leaves are those of OpenZeppelin's StandardMerkleTree of (address, uint256). Every parent keeps its
/// storage in a namespace, so an upgrade is safe if it only appends to the variables below.
contract TeamloreRewards is Ownable2StepUpgradeable, PausableUpgradeable, ReentrancyGuardTransient, UUPSUpgradeable {
    using SafeERC20 for IERC20;

    struct Root {
        bytes32 root;
        uint160 total;
        uint48 proposedAt;
        uint48 claimableAt;
        bytes32 inputsHash;
    }

    /// @dev A root that does not exist is all zeros.
    struct State {
        IERC20 token;
        address owner;
        address pendingOwner;
        address publisher;
        address guardian;
        bool paused;
        uint32 delay;
        uint128 emissionPerDay;
        uint48 start;
        uint256 balance;
        uint256 totalClaimed;
        uint32 rootCount;
        Root pending;
        Root current;
        Root previous;
    }

    // These three share a slot, as do a root's total and times, to keep a claim cheap.
    IERC20 public token;
    uint32 public rootCount;
    // The top root's claimableAt, or zero once a root is removed, since all below it had matured.
    uint48 private _pendingUntil;
    uint32 public delay;
    address public publisher;
    uint48 public start;
    address public guardian;
    uint128 public emissionPerDay;
    /// @notice All that claims have paid, less what was written off.
    uint256 public totalClaimed;
    mapping(address account => uint256) public claimed;
    // A stack, from height 1 to rootCount. Only its top can be pending. Height 0 is never written.
    mapping(uint256 height => Root) private _roots;
    mapping(bytes32 root => uint256) private _heights;

    event Proposed(bytes32 indexed root, uint256 total, bytes32 inputsHash, uint256 claimableAt);
    event Vetoed(bytes32 indexed root, address by);
    event Withdrawn(bytes32 indexed root);
    event Claimed(address indexed account, uint256 amount);
    event WrittenOff(uint256 amount);
    event Taken(address indexed to, uint256 amount);
    event PublisherSet(address indexed publisher);
    event GuardianSet(address indexed guardian);
    event DelaySet(uint256 delay);
    event EmissionSet(uint256 emissionPerDay);

    error NotAToken(address token);
    error NotPublisher(address caller);
    error NotGuardian(address caller);
    error RootPending(bytes32 root, uint256 claimableAt);
    error RootExists(bytes32 root);
    error RootNotPending(bytes32 root);
    error UnknownRoot(bytes32 root);
    error NoRootAt(uint256 index, uint256 rootCount);
    error TotalFalls(uint256 total, uint256 floor);
    error EmissionExceeded(uint256 total, uint256 limit);
    error Underfunded(uint256 total, uint256 shortfall);
    error InvalidProof();
    error NothingToClaim(uint256 total, uint256 claimed);
    error TotalExceeded(uint256 amount, uint256 left);
    error FundsOwed(uint256 amount, uint256 surplus);
    error WriteOffTooLarge(uint256 amount, uint256 totalClaimed);
    error RenounceRefused();

    modifier onlyGuardianOrOwner() {
        if (msg.sender != guardian && msg.sender != owner()) revert NotGuardian(msg.sender);
        _;
    }

    /// @custom:oz-upgrades-unsafe-allow constructor
    constructor() {
        _disableInitializers();
    }

    /// @param start_ The time from which the first root's emission limit counts. It may be long past.
    function initialize(
        IERC20 token_,
        address owner_,
        address publisher_,
        address guardian_,
        uint32 delay_,
        uint128 emissionPerDay_,
        uint48 start_
    ) external initializer {
        if (address(token_).code.length == 0) revert NotAToken(address(token_));
        __Ownable_init(owner_);
        __Pausable_init();
        (token, start) = (token_, start_);
        emit PublisherSet(publisher = publisher_);
        emit GuardianSet(guardian = guardian_);
        emit DelaySet(delay = delay_);
        emit EmissionSet(emissionPerDay = emissionPerDay_);
    }

    /// @notice Put a root on the stack. It becomes claimable after the delay, with no further transaction.
    /// @param total The sum of its leaves. That is not checked, but claims stop at it.
    function propose(bytes32 root, uint256 total, bytes32 inputsHash) external whenNotPaused nonReentrant {
        if (msg.sender != publisher) revert NotPublisher(msg.sender);
        Root storage last = _roots[rootCount];
        if (_matured() != rootCount) revert RootPending(last.root, last.claimableAt);
        if (_heights[root] != 0) revert RootExists(root);
        if (total < last.total) revert TotalFalls(total, last.total);
        uint256 elapsed = Math.saturatingSub(block.timestamp, rootCount == 0 ? start : last.proposedAt);
        uint256 limit = last.total + emissionPerDay * elapsed / 1 days;
        if (total > limit) revert EmissionExceeded(total, limit);
        uint256 funding = token.balanceOf(address(this)) + totalClaimed;
        if (total > funding) revert Underfunded(total, total - funding);

        uint48 time = SafeCast.toUint48(block.timestamp);
        _pendingUntil = time + delay;
        _heights[root] = ++rootCount;
        _roots[rootCount] = Root(root, SafeCast.toUint160(total), time, _pendingUntil, inputsHash);
        emit Proposed(root, total, inputsHash, _pendingUntil);
    }

    /// @notice Pay `account` its proven `total`, less what it has claimed. Anyone may submit it.
    /// The proof must fit one of the newest two matured roots.
    function claim(address account, uint256 total, bytes32[] calldata proof) external whenNotPaused nonReentrant {
        bytes32 leaf = keccak256(bytes.concat(keccak256(abi.encode(account, total))));
        uint256 height = _heights[MerkleProof.processProofCalldata(proof, leaf)];
        uint256 current = _matured();
        if (height == 0 || height > current || height + 1 < current) revert InvalidProof();
        uint256 paid = claimed[account];
        if (total <= paid) revert NothingToClaim(total, paid);
        uint256 amount = total - paid;
        // After a withdrawal, more may have been claimed than the total that stands.
        uint256 left = Math.saturatingSub(_roots[current].total, totalClaimed);
        if (amount > left) revert TotalExceeded(amount, left);

        claimed[account] = total;
        totalClaimed += amount;
        emit Claimed(account, amount);
        token.safeTransfer(account, amount);
    }

    /// @notice Remove the pending root, and the publisher with it, so that a stolen key gets one attempt.
    function veto(bytes32 root) external onlyGuardianOrOwner {
        if (_heights[root] <= _matured()) revert RootNotPending(root);
        _pop();
        emit Vetoed(root, msg.sender);
        emit PublisherSet(publisher = address(0));
    }

    /// @notice Remove a root and all above it. The two below become the claimable ones. Nothing paid comes back.
    function withdrawRoot(bytes32 root) external onlyOwner {
        uint256 height = _heights[root];
        if (height == 0) revert UnknownRoot(root);
        while (rootCount >= height) emit Withdrawn(_pop());
    }

    /// @notice Stop counting what a false root paid, so that it no longer uses up honest accounts' total.
    /// Withdraw that root first, or it can pay as much again.
    function writeOff(uint256 amount) external onlyOwner {
        if (amount > totalClaimed) revert WriteOffTooLarge(amount, totalClaimed);
        totalClaimed -= amount;
        emit WrittenOff(amount);
    }

    /// @notice Send tokens to the owner: the surplus at any time, and what is owed only while paused.
    function take(uint256 amount) external onlyOwner nonReentrant {
        if (!paused() && amount > surplus()) revert FundsOwed(amount, surplus());
        emit Taken(msg.sender, amount);
        token.safeTransfer(msg.sender, amount);
    }

    /// @notice Stop claims and proposals. A pending root still matures, and can still be vetoed until then.
    function pause() external onlyGuardianOrOwner {
        _pause();
    }

    function unpause() external onlyOwner {
        _unpause();
    }

    /// @notice The zero address leaves the role empty, here and in `setGuardian`.
    function setPublisher(address publisher_) external onlyOwner {
        emit PublisherSet(publisher = publisher_);
    }

    function setGuardian(address guardian_) external onlyOwner {
        emit GuardianSet(guardian = guardian_);
    }

    /// @notice A root that is pending keeps its own wait.
    function setDelay(uint32 delay_) external onlyOwner {
        emit DelaySet(delay = delay_);
    }

    /// @notice The new limit applies to all the time since the last root.
    function setEmission(uint128 emissionPerDay_) external onlyOwner {
        emit EmissionSet(emissionPerDay = emissionPerDay_);
    }

    /// @notice Refused: without an owner, one veto or pause would lock the funds for ever.
    function renounceOwnership() public pure override {
        revert RenounceRefused();
    }

    /// @notice The balance beyond what the newest root, pending or not, leaves to claim. It is too high by
    /// what a false root paid until that is written off, unless claims exceed the total and so give the theft away.
    function surplus() public view returns (uint256) {
        uint256 total = _roots[rootCount].total;
        uint256 owed = totalClaimed > total ? total : total - totalClaimed;
        return Math.saturatingSub(token.balanceOf(address(this)), owed);
    }

    /// @notice The roots that stand, from the oldest at index 0.
    function rootAt(uint256 index) external view returns (Root memory) {
        if (index >= rootCount) revert NoRootAt(index, rootCount);
        return _roots[index + 1];
    }

    function state() external view returns (State memory s) {
        (s.token, s.owner, s.pendingOwner) = (token, owner(), pendingOwner());
        (s.publisher, s.guardian, s.paused) = (publisher, guardian, paused());
        (s.delay, s.emissionPerDay, s.start) = (delay, emissionPerDay, start);
        (s.balance, s.totalClaimed, s.rootCount) = (token.balanceOf(address(this)), totalClaimed, rootCount);
        uint256 current = _matured();
        s.pending = _roots[current < rootCount ? rootCount : 0];
        s.current = _roots[current];
        s.previous = _roots[Math.saturatingSub(current, 1)];
    }

    /// @dev The height of the current root, which is the newest that has matured, or 0.
    function _matured() private view returns (uint256) {
        return block.timestamp < _pendingUntil ? rootCount - 1 : rootCount;
    }

    function _pop() private returns (bytes32 root) {
        root = _roots[rootCount--].root;
        delete _heights[root];
        delete _pendingUntil;
    }

    function _authorizeUpgrade(address) internal override onlyOwner {}
}
// slither-disable-end timestamp,missing-zero-check,costly-loop
